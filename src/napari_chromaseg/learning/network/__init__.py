"""The small network: its training by Levenberg-Marquardt, and its use on a tile."""
