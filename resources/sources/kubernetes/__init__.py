"""Kubernetes objects and Events, from files and from a cluster."""
