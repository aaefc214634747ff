"""What the network sees of each pixel: intensities on one scale, and filters at several."""
