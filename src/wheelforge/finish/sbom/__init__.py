"""Says what a wheel or a bundle is made of, and under which licences."""
