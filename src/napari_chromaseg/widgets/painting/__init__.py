"""The Pixel Classifier and Hybrid widgets: paint, see the mask, paint again."""
