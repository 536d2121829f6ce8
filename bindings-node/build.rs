fn main() {
    napi_build::setup();
    // napi lists there what the crate exports, and `scripts/build.mjs` makes typings of the list.
    if let Ok(folder) = std::env::var("OUT_DIR") {
        println!("cargo::rustc-env=NAPI_TYPE_DEF_TMP_FOLDER={folder}");
    }
}
