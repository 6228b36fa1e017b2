"""Working with BasicSR: importing it, reading its options, and lending it our SwinIR."""
