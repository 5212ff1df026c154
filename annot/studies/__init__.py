"""The two papers' other classifiers, protocols and figures. A scan imports none of this."""
