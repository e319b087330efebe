"""Value factorisation, split as it is deployed: an agent in each UE, a trainer in the station."""
