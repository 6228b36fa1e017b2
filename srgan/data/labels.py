"""Expressions go by name, never by number: every data set orders and spells them its own way."""

EXPRESSIONS = ("angry", "disgust", "fear", "happy", "neutral", "sad", "surprise")
_SPELLINGS = {
    "anger": "angry",
    "contemptuous": "contempt",
    "disgusted": "disgust",
    "afraid": "fear",
    "fearful": "fear",
    "happiness": "happy",
    "sadness": "sad",
    "surprised": "surprise",
}


def canonical(label: str) -> str:
    """FER2013's folder name for an expression. Any other label is only put in lower case."""
    label = label.strip().casefold()
    return _SPELLINGS.get(label, label)
