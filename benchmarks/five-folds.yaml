description: The U-Net on nnU-Net's five folds of the hippocampus
base: {model: unet-add}
arms:
  fold0: {track: hippocampus-fold0}
  fold1: {track: hippocampus-fold1}
  fold2: {track: hippocampus-fold2}
  fold3: {track: hippocampus-fold3}
  fold4: {track: hippocampus-fold4}
seeds: [0]
published:
  - nnU-Net reports Dice 0.8975 and 0.8807 over these folds (as quoted by MONAI's tutorials).
