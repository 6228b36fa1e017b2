"""What it takes to recognise the files in a folder that release 0.1.0 wrote."""

from pathlib import Path

# Its ledger holds only a digest of the model, the settings, and the two files' sizes and times.
_BUNDLED_FINGERPRINTS = (
    "02d536ebb53c5e04792e30420d7980a4f5c9a4cad7f4f8e312a53a30d9ba062d",  # face-x2
    "7f321ee7c7cb372174fa057905c6f87726c5040d262a43e2b7da6f1a55777166",  # face-x2-fast
    "320ecf9263b2684f79e5ff6d784203fb82cc4e6609afc9dd563ca515390df01d",  # face-x2-gan
    "cda93eb03eeec4c312cf9e9c754585b89a7f1d582ccf9276483e11ff77592e1a",  # face-x4
    "3b49c314cfa4daeb11bf6d7bb91883d6af79b5da89607434832e1a0328a745fe",  # face-x8
)


def version_1_settings(fingerprint: str, crops: Path | None) -> list[str]:
    """All that a folder may have been made with: a bundled model of that time, or this one."""
    treatments = {"", "faces None", f"faces {crops and crops.resolve()}"}
    return [
        f"{model} {bf16} {treatment}"
        for model in (fingerprint, *_BUNDLED_FINGERPRINTS)
        for bf16 in (False, True)
        for treatment in treatments
    ]
