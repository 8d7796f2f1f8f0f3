"""3D Slicer's child process, a front end to the workflows in ``api``."""

USERS_CERTIFICATES = "MAMMODENSITY_SSL_CERT_FILE"
