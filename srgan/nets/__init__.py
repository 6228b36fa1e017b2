"""Networks. Each architecture is a module with a `Spec`, and a line in this table."""

from srgan.nets import compact, recurrent, swinir
from srgan.nets.spec import Network, Spec

__all__ = ["ARCHITECTURES", "Network", "Spec"]

# By their `type` in options and weights files. Anyone else's network comes through `nets.foreign`.
ARCHITECTURES: dict[str, type[Spec]] = {
    "SwinIR": swinir.SwinIRSpec,
    "SRVGGNetCompact": compact.CompactSpec,
    "RecurrentCompact": recurrent.RecurrentSpec,
}
