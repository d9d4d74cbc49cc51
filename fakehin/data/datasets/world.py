"""The invented country of the synthetic data: its people, places, subjects and turns of phrase."""

import numpy as np
import polars as pl


def _list(phrases: str) -> list[str]:
    return [phrase.strip() for phrase in phrases.split(",")]


# What claims about each subject talk of, from the commonest subject to the rarest.
SUBJECTS = {
    "economy": _list("household income, factory orders, export earnings, the cost of living"),
    "health": _list("hospital waiting times, clinic visits, the price of medicine, flu cases"),
    "taxes": _list("the property tax, the fuel duty, tax refunds, the sales tax"),
    "schools": _list("class sizes, teacher pay, exam results, school meals"),
    "crime": _list("burglaries, police patrols, bicycle thefts, prison numbers"),
    "elections": _list("voter turnout, postal ballots, campaign spending, polling stations"),
    "jobs": _list("unemployment, apprenticeships, overtime pay, job openings"),
    "energy": _list("power bills, wind farm output, blackouts, coal imports"),
    "housing": _list("rents, home building, evictions, mortgage costs"),
    "transport": _list("tram fares, road repairs, ferry delays, bridge tolls"),
    "budget": _list("the deficit, public debt, council reserves, interest payments"),
    "water": _list("reservoir levels, water rates, pipe leaks, river pollution"),
    "farming": _list("the barley harvest, milk prices, farm subsidies, sheep numbers"),
    "pensions": _list("pension payments, retirement savings, winter allowances, care home fees"),
    "borders": _list("visa approvals, customs checks, border crossings, passport fees"),
    "weather": _list("flood damage, rainfall, storm warnings, snow clearing"),
    "technology": _list("broadband speeds, phone masts, data breaches, software spending"),
    "defence": _list("navy recruitment, barracks upkeep, drone orders, veterans' benefits"),
    "wildlife": _list("otter numbers, forest cover, hunting permits, bee colonies"),
    "trade": _list("port traffic, timber tariffs, wool exports, shipping costs"),
    "courts": _list("trial backlogs, legal aid, court fees, appeals"),
    "sport": _list("stadium funding, ticket prices, pool closures, club memberships"),
    "culture": _list("library loans, museum visits, festival grants, theatre closures"),
    "fishing": _list("herring catches, harbour dues, fishing quotas, boat licences"),
}

# Each part of a claim, in sober words and in wild ones.
OPENINGS = (
    _list("Official figures show that, An audit found that, The census suggests that, Records indicate that"),
    _list("Insiders admit that, A secret memo proves that, Everyone knows that, They are hiding that"),
)
CHANGES = (
    _list("rose by about, fell by about, grew by roughly, dropped by nearly, edged up by, declined by"),
    _list("exploded by, collapsed by, skyrocketed by, plummeted by, soared by a shocking, crashed by"),
)
TIMES = (
    _list("last year, over the past decade, since the last census, in five years, during the spring"),
    _list("overnight, in a single week, in just days, behind closed doors, while nobody was looking"),
)
ENDINGS = (
    _list("according to the annual report, on average, after inflation, in line with the regional trend"),
    _list("the worst in history, and the media stays silent, in a total cover-up, and it is no accident"),
)
ASIDES = _list(
    "under Mayor {}, after the {} Act, because of the {} plan, despite the {} deal, near the {} works, "
    "compared with {}, as the {} committee met, following the {} inquiry"
)

_GIVEN_NAMES = _list(
    "Mara, Tobin, Ilse, Corwin, Nadia, Emeric, Odile, Jasper, Runa, Casimir, Thea, Anselm, Livia, Dorian, "
    "Petra, Lucan, Sunniva, Bram, Yara, Osric, Maren, Idris, Calla, Fenn, Zora, Alaric, Nell, Ravi, Edda"
)
_STARTS = _list(
    "Quill, Bram, Fen, Thorn, Vell, Marr, Osk, Wyn, Drum, Hask, Pell, Corv, Ulm, Tarn, Grell, Sedg, Brack, "
    "Lorn, Yarr, Kest, Nim, Jask, Zell, Crann, Ebb, Murr, Skell, Trev, Dunn, Orr, Glim"
)
_MIDDLES = _list("a, en, i, o, er, an, el, is, or, un, ar, in, ol, es, am, et, ul")
_SURNAME_ENDS = _list("wick, by, mont, dale, croft, ley, worth, shaw, stone, ridge, well, cott, low")
_PLACE_ENDS = _list("ford, mouth, haven, bury, holm, stead, gate, mere, field, port, moor")


def _spell(numbers: np.ndarray, *alphabets: list[str]) -> pl.Series:
    """A different word for each number. The alphabets' lengths share no factor, so every piece varies."""
    pieces = [pl.Series(letters).gather(numbers % len(letters)) for letters in alphabets]
    return pl.select(pl.concat_str(pieces)).to_series()


_TWO_MIDDLES = [first + "v" + second for first in _MIDDLES for second in _MIDDLES]
PEOPLE = len(_GIVEN_NAMES) * len(_STARTS) * len(_MIDDLES) * len(_SURNAME_ENDS)


def people(count: int) -> pl.Series:
    given_names = [f"{name} " for name in _GIVEN_NAMES]
    return _spell(np.arange(count), given_names, _STARTS, _MIDDLES, _SURNAME_ENDS)


def places() -> pl.Series:
    """Every place name, the short ones first."""
    lengths = (_MIDDLES, _TWO_MIDDLES)
    counts = [len(_STARTS) * len(middles) * len(_PLACE_ENDS) for middles in lengths]
    return pl.concat(
        _spell(np.arange(count), _STARTS, middles, _PLACE_ENDS)
        for count, middles in zip(counts, lengths, strict=True)
    )
