description: A user's own scans; set track.data.path, or give the folder or list as --data
data: scans
task: segmentation
samples: 4000
