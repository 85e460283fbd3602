"""What a config may cost to read. Real ones have under 2 MiB and nest under 15 deep."""

from ..files import MIB

MAX_CONFIG_BYTES = 16 * MIB
MAX_DEPTH = 64
