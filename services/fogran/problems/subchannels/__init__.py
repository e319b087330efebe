"""Subchannel allocation in one cell. Shapes: B placements, N UEs, C subchannels."""
