"""SwinIR (Liang and others 2021)."""

from srgan.nets.swinir.network import SwinIR
from srgan.nets.swinir.spec import SwinIRSpec

__all__ = ["SwinIR", "SwinIRSpec"]
