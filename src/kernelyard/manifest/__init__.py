"""KernelIndex's content-addressed manifests: their kinds, their digests, and bundles of them."""
