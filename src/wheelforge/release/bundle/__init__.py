"""An app's whole site-packages for each target."""
