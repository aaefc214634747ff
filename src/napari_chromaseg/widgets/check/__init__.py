"""Check the number: the spot check as a panel, for the Folder and Evaluation docks."""
