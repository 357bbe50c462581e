"""Networks whose skip connections are objects."""

from skipbench.models.build import build_network
from skipbench.models.joins import Join, Merge, Site, Stream, make_join
from skipbench.models.network import Network
from skipbench.models.stack import Stack, Unit

__all__ = ["Join", "Merge", "Network", "Site", "Stack", "Stream", "Unit", "build_network", "make_join"]
