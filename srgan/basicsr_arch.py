"""Importing this puts our SwinIR in BasicSR's registry, as `SwinIR` and as `SrganSwinIR`."""

from srgan.basicsr.arch import register

register()
