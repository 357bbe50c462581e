"""Joins: how a branch's output meets the stream. Importing a module here registers its kinds."""

from skipbench.models.joins import history, lanes, sums
from skipbench.models.joins.base import Join, Merge, Site, Stream, make_join

__all__ = ["Join", "Merge", "Site", "Stream", "history", "lanes", "make_join", "sums"]
