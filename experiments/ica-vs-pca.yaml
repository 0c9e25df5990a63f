title: Independent and principal components of faces, for recognition across pose
description: >
  Bartlett & Sejnowski (1997), part 1. Each face is matched with its nearest neighbour among all the
  other images, by its pixels, its principal components, and its mixture of independent basis
  images.

  The paper's best numbers of components, 130 of ICA and 120 of PCA, were picked on the test score.
  The headline numbers here use those shares of the number of images, 0.65 and 0.60, and the whole
  curves are shown.

model:
  layers:
    retina: {kind: input}
parameters: {faces: 40}
data:
  kind: heads
  people: $faces
  zoom: 1.6
  one_per: [identity, pose]
  first: {identity: $faces}
  resize: [60, 60]
phases:
  look: {steps: 1, record: [retina.rate]}

readouts:
  pca: {kind: pca, of: look/retina.rate, summary: false}
  ica: {kind: ica, of: look/retina.rate, summary: false}
  pixels_accuracy: {kind: nearest_neighbour, of: look/retina.rate}
  pca_accuracy: {kind: nearest_neighbour, of: pca.code, share: 0.6}
  ica_accuracy: {kind: nearest_neighbour, of: ica.code, share: 0.65}
  pca_without_three_accuracy: {kind: nearest_neighbour, of: pca.code, share: 0.6, skip: 3}
  pca_curve: {kind: accuracy_curve, of: pca.code}
  pca_without_three_curve: {kind: accuracy_curve, of: pca.code, skip: 3}
  ica_curve: {kind: accuracy_curve, of: ica.code}
  ica_against_pca: {kind: paired_t_test, of: [ica_accuracy.correct, pca_accuracy.correct]}
  pixel_images: {kind: basis_statistics, of: look/retina.rate}
  pca_images: {kind: basis_statistics, of: pca.basis}
  ica_images: {kind: basis_statistics, of: ica.basis}

summary:
  pixels_accuracy: {of: pixels_accuracy, paper: "0.83"}
  pca_accuracy: {of: pca_accuracy, paper: "0.84"}
  ica_accuracy: {of: ica_accuracy, paper: "0.87"}
  pca_without_three_accuracy:
    of: pca_without_three_accuracy
    label: PCA without its first three
    paper: no better than PCA
  ica_less_pca: {of: ica_against_pca.difference, label: ICA's accuracy less PCA's, paper: "0.03"}
  ica_against_pca_p: {of: ica_against_pca.p, paper: below 0.05}
  pixels_mi: {of: pixel_images.mi, paper: "0.89"}
  pca_mi: {of: pca_images.mi, paper: "0.10"}
  ica_mi: {of: ica_images.mi, paper: "0.007"}
  pixels_locality: pixel_images.locality
  pca_locality: pca_images.locality
  ica_locality: ica_images.locality

# Whether ICA recognises faces better depends on the data, so it is a number above and no claim.
expect:
  - that: ica_mi < pca_mi < pixels_mi
    says: ICA's basis images are more independent than PCA's, and those more than the faces.
  - that: ica_locality > pca_locality
    says: ICA's basis images are more local than PCA's.

figures:
  basis:
    caption: >-
      The first basis images. a picks out single places and features, and b spreads over the whole
      head.
    paper: Figure 3 shows the same contrast.
    panels:
      - {kind: gallery, title: Independent components, of: ica.basis}
      - {kind: gallery, title: Principal components, of: pca.basis}
  accuracy:
    caption: >
      a: Recognition against the number of components used. b: The headline accuracies. ICA beats
      PCA only if its bar is higher and the paired t-test above agrees.
    paper: Table 1 has 0.83 for pixels, 0.84 for PCA and 0.87 for ICA, on 40 people at five poses.
    panels:
      - kind: curves
        of: {PCA: pca_curve, ICA: ica_curve, PCA without its first three: pca_without_three_curve}
        x_label: number of components
        y_range: [0, null]
      - kind: bars
        of:
          PCA: pca_accuracy
          ICA: ica_accuracy
          PCA less 3: pca_without_three_accuracy
          pixels: pixels_accuracy
        y_range: [0, null]
