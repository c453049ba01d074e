# Four wheels normal to the faces of a tetrahedron, one along z.
wheels:
  - {axis: [0.942809, 0, -0.333333]}
  - {axis: [-0.471405, 0.816497, -0.333333]}
  - {axis: [-0.471405, -0.816497, -0.333333]}
  - {axis: [0, 0, 1]}
