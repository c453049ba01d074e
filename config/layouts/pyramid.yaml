# Four wheels 35.26 degrees above the xy plane, equally strong about every body axis.
wheels:
  - {axis: [1, 1, 1]}
  - {axis: [-1, 1, 1]}
  - {axis: [-1, -1, 1]}
  - {axis: [1, -1, 1]}
