"""The parts of a `RatingCampaign`: its methods, their beliefs and their choice of items."""
