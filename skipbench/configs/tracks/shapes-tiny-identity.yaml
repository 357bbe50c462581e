description: shapes-tiny as fitting f(x) = x
extends: shapes-tiny
task: identity
samples: 640
