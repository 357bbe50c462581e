description: shapes-tiny as super-resolution by 2
extends: shapes-tiny
task: {kind: super-resolution, factor: 2}
