examples = []
foreach name : ['train', 'pipeline']
  examples += executable(name, name + '.c', dependencies: [libgdbg_dep, dependency('threads')])
endforeach
install_data('README.md', 'classifier.pbtxt', 'pipeline.c', 'train.c', install_dir: doc_folder / 'examples')
