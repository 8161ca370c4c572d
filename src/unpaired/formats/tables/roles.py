"""Which columns hold measurements, and why each of the others does not."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from unpaired.formats.tables import nested, numbers, vectors
from unpaired.formats.tables.store import INDEX_NAME, Store, is_text

FEW_VALUES = 10
FEW_ENTRIES = 4  # Lists this short are places, intervals, colours or boxes.
MANY_COUNTS = 50  # With so many columns of whole numbers, they are counts or pixels.

_THING = (
    "patient|subject|participant|person|user|customer|client|donor|sample|specimen|record|row|case|"
    "order|account|invoice|item|product|serial|employee|student|doc|document|passenger|plate|well"
)
ID_NAME = re.compile(
    rf"(.* )?(id|ids|uid|uuid|idx|zip|zipcode|postcode|barcode|mrn|ssn|phone|sku|fips)|id .*|index"
    rf"|(.* )?({_THING}) ?(id|no|nr|num|number|code|key|index)|(zip|postal|post|area) code"
    r"|patient|subject|participant|donor|level 0"
)
MAYBE_ID_NAME = re.compile(rf"(.* )?(no|nr|code|key|ref|accession|{_THING})|num|number|[a-z]id|#")
COUNT_NAME = re.compile(r".* (num|number)")  # A cell number counts cells, or says which it is.
DATE_NAME = re.compile(
    r"(?!.* (to|since|until|after|before|per) )"
    r"((.* )?(date|datetime|timestamp|dob|yyyymmdd)|date .*)"
)
DAY_NAME = re.compile(r"when|day|created|updated|.* (at|on)")
TIME_NAME = re.compile(rf"{DAY_NAME.pattern}|(.* )?(time|ts|epoch)( .*)?|(year ?)?month|period")
CLASS_NAME = re.compile(r"(.* )?(label|class|target|cluster|batch|group|category|type|digit)")
VECTOR_NAME = re.compile(r"(.* )?(embeddings?|emb|vectors?|vec|features)")
# The reasons that are read from the values, so that two tables may disagree on them.
ID, CLASS = "an id", "a class"
CODE, DATE = "a code with leading zeros", "a date written as a number"
NESTED = "nested values"
OTHER_TYPES = (
    (pa.types.is_boolean, "true or false"),
    (pa.types.is_temporal, "dates or times"),
    (pa.types.is_dictionary, "categories"),
    (pa.types.is_null, "empty"),
)


@dataclass(frozen=True)
class Role:
    """What a column holds.

    Attributes:
        passed: why it is not fitted, or empty if it holds measurements.
        vector: whether it holds vectors, or something like them that cannot be read.
        minor: whether its vectors look like details of a sample, and no embedding of it.
        whole: whether it holds whole numbers alone.
        distinct: whether it holds whole numbers, of which none comes twice.
        doubt: what else it may be, though it is fitted.
    """

    passed: str = ""
    vector: bool = False
    minor: bool = False
    whole: bool = False
    distinct: bool = False
    doubt: str = ""


def roles_of(store: Store) -> dict[str, Role]:
    """The role of every column, by the first rows."""
    columns, declared = store.judged.cells, store.declared()
    if not columns:
        return {}
    values, unreadable = numbers.parse_all(list(columns.values()), numbers.Spelling())
    given = np.isfinite(values)
    plain = given.any(0) & ~unreadable.any(0)
    whole = plain & (np.where(given, values, 0) % 1 == 0).all(0)
    counts = whole.sum() >= MANY_COUNTS
    roles = {}
    for at, (name, column) in enumerate(columns.items()):
        kind = column.type
        if name in declared:
            roles[name] = Role(declared[name])
        elif INDEX_NAME.fullmatch(name):
            roles[name] = Role("an index")
        elif len(fields := nested.fields(name, store.head[name])) > 1:
            roles |= {own: role for own, role in _nested(fields).items() if own not in roles}
        elif not plain[at] or not (numbers.is_number(kind) or (is_text(kind) and not store.typed)):
            roles[name] = _other(name, store.head[name], typed=store.typed)
        elif whole[at]:
            amid = counts and 3 <= at < len(columns) - 3  # A gene may be called zip.
            roles[name] = _whole(name, column, values[given[:, at], at], counts=counts, amid=amid)
            if at == 0 and roles[name].doubt == ID and (np.diff(values[:, 0]) > 0).all():
                roles[name] = Role(ID, whole=True, distinct=True)
        else:
            roles[name] = Role(DATE if _are_times(values[given[:, at], at], _words(name)) else "")
    return roles


def is_vector_name(name: str) -> bool:
    return bool(VECTOR_NAME.fullmatch(_words(name)))


def _nested(fields: dict[str, pa.Array]) -> dict[str, Role]:
    """A struct passes through with its fields, unless one is an embedding.

    Then each list in it may be what is meant, as a sparse vector's indices and values show.
    """
    roles = {name: _other(name, column, typed=True) for name, column in fields.items()}
    whole = [n for n, c in fields.items() if re.fullmatch(r".*list<.*int\d+>.*", str(c.type))]
    embeds = any(r.vector and (n not in whole or is_vector_name(n)) for n, r in roles.items())
    return {name: r if embeds and r.vector else Role(NESTED) for name, r in roles.items()}


def _other(name: str, column: pa.Array, *, typed: bool) -> Role:
    """The role of a column that is not plain numbers throughout."""
    kind = column.type
    if vectors.holds_vectors(column):
        minor = not is_vector_name(name) and _are_details(column)
        return Role(vector=True, minor=minor)
    if numbers.is_number(kind):
        return Role("empty" if column.is_null(nan_is_null=True).false_count == 0 else "")
    if vectors.are_encoded(column, named=is_vector_name(name)):
        return Role("encoded bytes", vector=True)
    if not is_text(kind):
        return Role(next((why for test, why in OTHER_TYPES if test(kind)), "not numbers"))
    text = numbers.tidy(column).drop_null()[:5000]
    if not len(text):
        return Role("empty")
    measured = numbers.matches(text, numbers.MEASURED)
    if typed or ID_NAME.fullmatch(_words(name)):
        return Role("numbers stored as text" if measured.all() else "text")
    # Mostly numbers is enough, so that a stray cell is reported and not the column dropped.
    if measured.any() and (measured | numbers.matches(text, numbers.CENSORED)).mean() > 0.5:
        return Role(CODE if numbers.matches(text, r"^0\d+$").any() else "")
    fractions = text.filter(numbers.matches(text, r"^[-+]?\d*[.,]\d+$")).unique()
    return Role("" if len(fractions) >= 5 and len(text.filter(~measured).unique()) <= 2 else "text")


def _are_details(column: pa.Array) -> bool:
    """Whether these are text with a few numbers each, or with uneven lists of whole ones."""
    if not is_text(column.type) or not len(lengths := vectors.lengths_of(column[:100])):
        return False
    text = numbers.tidy(column[:100])
    uneven = np.unique(lengths, return_counts=True)[1].max() < 0.8 * len(lengths)
    if not numbers.matches(text, r"\.").any() and uneven:
        return True
    return bool(np.median(lengths) <= FEW_ENTRIES and not numbers.matches(text, r"\.{3}").any())


def _whole(name: str, column: pa.Array, values: np.ndarray, *, counts: bool, amid: bool) -> Role:
    """The role of a column of whole numbers. Only clear signs set one aside."""
    found, words = np.unique(values), _words(name)
    low, high, distinct = found[0], found[-1], len(found) == len(values) >= 8
    digits = len(f"{low:.0f}") if low > 0 and len(f"{low:.0f}") == len(f"{high:.0f}") else 0
    rising, passed, doubt = (np.diff(values) > 0).all(), "", ""
    if amid and not distinct:
        pass
    elif DATE_NAME.fullmatch(words) or _are_dates(found, digits, words):
        passed = DATE
    elif is_text(column.type) and numbers.matches(column, r"^\s*0\d+\s*$").any():
        passed = CODE
    elif ID_NAME.fullmatch(words) or (distinct and _are_ids(column, found, digits, words)):
        passed = ID
    elif distinct and not counts and (digits >= 6 or rising or COUNT_NAME.fullmatch(words)):
        doubt = ID
    elif CLASS_NAME.fullmatch(words) and len(found) <= len(values) / 2 and not amid:
        passed = CLASS
    elif not counts and len(found) <= min(FEW_VALUES, len(values) / 2):
        doubt = CLASS
    return Role(passed, whole=True, distinct=distinct, doubt=doubt)


def _are_ids(column: pa.Array, found: np.ndarray, digits: int, words: str) -> bool:
    """Whether distinct whole numbers count the rows, are named as ids may be, or are very long."""
    counting = found[-1] - found[0] == len(found) - 1
    long = digits >= 12 and not pa.types.is_floating(column.type)
    if long and is_text(column.type):  # A large measurement is written as 3.2e15.
        long = not numbers.matches(column, "[.eE]").any()
    return bool(counting or long or MAYBE_ID_NAME.fullmatch(words))


def _are_dates(found: np.ndarray, digits: int, words: str) -> bool:
    """Whether these are dates such as 20240131, or days or seconds under a name that says so."""
    timed = bool(TIME_NAME.fullmatch(words))
    if digits in (8, 12, 14) or (digits == 6 and timed):
        days = found * 100 + 1 if digits == 6 else found // 10 ** (digits - 8)
        year, month, day = days // 10_000, days // 100 % 100, days % 100
        valid = (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12)
        return bool((valid & (day >= 1) & (day <= 31)).all())
    since_1970 = digits in (10, 13, 16, 19) and found[-1] < 2.2 * 10.0 ** (digits - 1)
    since_1900 = found[0] > 20_000 and found[-1] < 60_000 and DAY_NAME.fullmatch(words)
    years = found[0] >= 1800 and found[-1] <= 2100 and words in ("year", "yr")
    return bool((timed and since_1970) or since_1900 or years)


def _are_times(values: np.ndarray, words: str) -> bool:
    """Whether fractions are days or seconds since some date, under a name that says so."""
    since_1970 = TIME_NAME.fullmatch(words) and values.min() > 1e9 and values.max() < 2.2e9
    return bool(since_1970 or (DATE_NAME.fullmatch(words) and values.min() > 10_000))


def _words(name: str) -> str:
    """`PatientID` and `patient_id` are both `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\s_.:-]+", " ", spaced).strip().lower()
