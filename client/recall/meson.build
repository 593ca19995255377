client_sources += files('inventory.c', 'inventory_json.c', 'inventory_text.c', 'moment.c')
