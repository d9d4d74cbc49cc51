// Calls to the server, with the token if it asks for one.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** `sent` has the `body` to post, and any `query`. */
export async function call(route, sent, signal) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`page/${route}?${new URLSearchParams(sent?.query)}`, {
    method: sent ? "POST" : "GET",
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: sent?.body,
    signal,
  }).catch(() => {
    throw new Refusal("The server cannot be reached. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(detail ?? `The server answered ${response.status}. Try again in a moment.`, response.status);
}

export const notesOf = (response) => JSON.parse(response.headers.get("Fakehin-Notes") ?? "[]");
