"""Areas, objects and regions, in physical units."""
