"""The U-Net that segments the breast, the muscle and the dense tissue."""
