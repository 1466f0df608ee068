"""Number words, and units with their size in the first unit of their dimension."""

NUMBER_WORDS = {
    word: number
    for number, word in enumerate(
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
    )
} | {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70}
NUMBER_WORDS |= {"eighty": 80, "ninety": 90}
ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6}
ORDINALS |= {"seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10, "eleventh": 11, "twelfth": 12}
ORDINALS |= {f"{word}th": number for word, number in NUMBER_WORDS.items() if 12 < number < 20}
ORDINALS |= {"twentieth": 20}
SCALES = {"dozen": 12, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9}
SCALES |= {"trillion": 1e12, "mn": 1e6, "bn": 1e9, "tn": 1e12, "lakh": 1e5, "crore": 1e7}
MONEY_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_DIMENSIONS: dict[str, dict[str, float]] = {
    "percent": {"%|percent|per cent|pct": 1},
    "points": {"percentage point": 1, "basis point": 0.01},
    "USD": {"$|us$|usd|dollar|us dollar": 1, "cent": 0.01},
    "EUR": {"€|eur|euro": 1},
    "GBP": {"£|gbp|pounds sterling": 1},
    "JPY": {"¥|jpy|yen": 1},
    "INR": {"₹|inr|rupee": 1},
    "length": {
        "m|metre|meter": 1,
        "km|kilometre|kilometer": 1e3,
        "cm|centimetre|centimeter": 1e-2,
        "mm|millimetre|millimeter": 1e-3,
        "mi|mile": 1609.344,
        "ft|foot|feet": 0.3048,
        "inch|inches": 0.0254,
        "yd|yard": 0.9144,
    },
    "mass": {
        "g|gram": 1,
        "kg|kilogram|kilo": 1e3,
        "mg|milligram": 1e-3,
        "mcg|μg|ug|microgram": 1e-6,
        "tonne|ton|metric ton": 1e6,
        "lb|pound": 453.592,
        "oz|ounce": 28.3495,
    },
    "volume": {
        "l|litre|liter": 1,
        "ml|millilitre|milliliter": 1e-3,
        "gallon": 3.78541,
        "cup": 0.24,
        "tbsp|tablespoon": 0.015,
        "tsp|teaspoon": 0.005,
    },
    "time": {
        "sec|second": 1,
        "ms|millisecond": 1e-3,
        "min|minute": 60,
        "h|hr|hour": 3600,
        "day|business day|working day|calendar day": 86_400,
        "week": 604_800,
        "month": 2_629_800,
        "yr|year": 31_557_600,
        "decade": 315_576_000,
    },
    "speed": {"km/h|kph|kmh|kilometres per hour|kilometers per hour": 1,
              "mph|miles per hour": 1.609},
    "data": {"byte": 1, "kb|kilobyte": 1e3, "mb|megabyte": 1e6,
             "gb|gigabyte": 1e9, "tb|terabyte": 1e12},
    "power": {"watt": 1, "kw|kilowatt": 1e3, "mw|megawatt": 1e6, "gw|gigawatt": 1e9},
    "energy": {"kwh": 1, "mwh": 1e3, "gwh": 1e6, "twh": 1e9},
    "celsius": {"°c|° c|degrees c|degrees celsius|celsius": 1},
    "fahrenheit": {"°f|° f|degrees f|degrees fahrenheit|fahrenheit": 1},
}  # fmt: skip
UNITS = {
    name: (dimension, size)
    for dimension, units in _DIMENSIONS.items()
    for names, size in units.items()
    for name in names.split("|")
}
CURRENCIES = frozenset(dimension for dimension in _DIMENSIONS if dimension.isupper())
