"""Features, the network, Levenberg-Marquardt, the classifier and the hybrid."""
