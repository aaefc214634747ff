name: napari-chromaseg
display_name: Chromaseg
categories: [Segmentation, Annotation, Measurement, Image Processing]
contributions:
  commands:
    - id: napari-chromaseg.classifier
      title: Pixel Classifier
      python_name: napari_chromaseg.widgets.painting.widget:ClassifierWidget
    - id: napari-chromaseg.hybrid
      title: Hybrid
      python_name: napari_chromaseg.widgets.painting.widget:HybridWidget
    - id: napari-chromaseg.objects
      title: Objects
      python_name: napari_chromaseg.widgets.objects.widget:ObjectsWidget
    - id: napari-chromaseg.folder
      title: Folder
      python_name: napari_chromaseg.widgets.folder:FolderWidget
    - id: napari-chromaseg.larfsom
      title: LARFSOM Quantization
      python_name: napari_chromaseg.widgets.clustering.widget:LarfsomWidget
    - id: napari-chromaseg.kmeans
      title: K-means
      python_name: napari_chromaseg.widgets.clustering.widget:KMeansWidget
    - id: napari-chromaseg.borders
      title: RBF Borders
      python_name: napari_chromaseg.widgets.borders:BordersWidget
    - id: napari-chromaseg.evaluation
      title: Evaluation
      python_name: napari_chromaseg.widgets.evaluation.widget:EvaluationWidget
    - id: napari-chromaseg.tissue
      title: Stained tissue
      python_name: napari_chromaseg.widgets.sample_data:tissue
    - id: napari-chromaseg.seedlings
      title: Synthetic seedlings
      python_name: napari_chromaseg.widgets.sample_data:seedlings
    - id: napari-chromaseg.open_project
      title: Open a Chromaseg project
      python_name: napari_chromaseg.widgets.reader:get_reader
    - id: napari-chromaseg.open_image
      title: Open a microscope's file
      python_name: napari_chromaseg.widgets.layers.opening:get_reader
  readers:
    - command: napari-chromaseg.open_image
      filename_patterns: ["*.czi", "*.nd2", "*.lif", "*.companion.ome"]
    - command: napari-chromaseg.open_project
      filename_patterns: ["*.chromaseg"]
  widgets:
    - command: napari-chromaseg.classifier
      display_name: Pixel Classifier
    - command: napari-chromaseg.hybrid
      display_name: Hybrid
    - command: napari-chromaseg.objects
      display_name: Objects
    - command: napari-chromaseg.folder
      display_name: Folder
    - command: napari-chromaseg.larfsom
      display_name: LARFSOM Quantization
    - command: napari-chromaseg.kmeans
      display_name: K-means
    - command: napari-chromaseg.borders
      display_name: RBF Borders
    - command: napari-chromaseg.evaluation
      display_name: Evaluation
  sample_data:
    - command: napari-chromaseg.tissue
      key: tissue
      display_name: Stained tissue
    - command: napari-chromaseg.seedlings
      key: seedlings
      display_name: Synthetic seedlings
  menus:
    napari/layers/segment:
      - command: napari-chromaseg.classifier
      - command: napari-chromaseg.hybrid
      - command: napari-chromaseg.larfsom
      - command: napari-chromaseg.kmeans
      - command: napari-chromaseg.borders
    napari/layers/classify:
      - command: napari-chromaseg.classifier
      - command: napari-chromaseg.hybrid
    napari/layers/filter:
      - command: napari-chromaseg.larfsom
    napari/layers/measure:
      - command: napari-chromaseg.objects
      - command: napari-chromaseg.folder
      - command: napari-chromaseg.evaluation
