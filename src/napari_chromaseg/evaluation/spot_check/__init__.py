"""The spot check: how right a mask is, from a few hundred answers instead of a full reference."""
