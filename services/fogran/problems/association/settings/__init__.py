"""The association problem's scenario, and the checks across its settings."""
