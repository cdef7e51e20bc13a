unit_tests += files('changed_node_test.c', 'pairing_test.c')
