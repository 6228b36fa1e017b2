# The bundled face-x2-fer: face-x2-fast, fitted to the bundled classifier.
extends: tune_for_classifier

train: {max_minutes: 14}
