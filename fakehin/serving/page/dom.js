// Elements are built from nodes and strings, and never from markup, so a claim can only ever be text.

export const $ = (id) => document.getElementById(id);

/** `element("p.hint", {dir: "auto"}, "text", child)`. Children that are empty or false are left out. */
export function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), { className: classes.join(" ") }, properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
