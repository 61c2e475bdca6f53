description: How much should distance, category and the exact place each count in the reward? (DRPR section 4.5)
preset: drpr
protocol: paper
samples: 28  # every point in sixths
simplex: [reward.distance_weight, reward.category_weight, reward.place_weight]
