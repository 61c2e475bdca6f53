description: How much do DRPR and RIRL vary over five random subsets of the users? (DRPR section 4.3)
protocol: paper
subsets: 5
grid:
  preset: [drpr, rirl]
  replay.priority: [reward, td]
