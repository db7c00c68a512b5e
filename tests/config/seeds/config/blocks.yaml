port: 1
stores:
  a: &x {type: memory}
  b: {<<: *x}
list: [{name: a}]
hosts: a,b
