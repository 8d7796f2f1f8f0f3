"""3D Slicer's child process, a front end to the workflows in ``api``."""
