from mtsim_app.cli import main

main(prog_name="mtsim")
