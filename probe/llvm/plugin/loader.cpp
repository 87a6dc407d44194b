// The library that `phasetop --llvm` gives to every clang and rustc. It uses nothing of LLVM, so
// any version can load it. It loads the plugin for the compiler's version from its own folder, or
// else leaves the compiler alone and tells the viewer why.
//
// It never prints, since a cache such as ccache would keep the text and show it in later builds.

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>
#include <string_view>

#include "plugin.h"

namespace {

namespace fs = std::filesystem;

constexpr unsigned oldest_version = 19, newest_version = 22;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    for (const std::string_view other : words)
        if (word == other) return true;
    return false;
}

fs::path executable() {
    std::error_code ignored;
    return fs::read_symlink("/proc/self/exe", ignored);
}

bool is_rustc() { return is_one_of(executable().filename().native(), {"rustc", "clippy-driver"}); }

/// The major version of the compiler's LLVM, or 0 if it is unknown.
unsigned llvm_version() {
    unsigned major = 0, rest;
    using GetVersion = void (*)(unsigned *, unsigned *, unsigned *);
    if (const auto get = reinterpret_cast<GetVersion>(dlsym(RTLD_DEFAULT, "LLVMGetVersion"))) {
        get(&major, &rest, &rest);
        return major;
    }
    // LLVM 15 lacks that function, and so may a static clang. Its own headers' folder has the
    // number.
    glob_t found;
    if (glob((executable().parent_path() / "../lib*/clang/[0-9]*").c_str(), 0, nullptr, &found) ==
        0) {
        major = std::atoi(fs::path(found.gl_pathv[found.gl_pathc - 1]).filename().c_str());
        globfree(&found);
    }
    return major;
}

/// Appends a line to the viewer's file, which shows each distinct line once.
void warn(const std::string &text) {
    const char *path = std::getenv("PHASETOP_VIEWER_WARNINGS");
    const int file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file < 0) return;
    const std::string line = text + "\n";
    [[maybe_unused]] const auto written = write(file, line.data(), line.size());
    close(file);
}

/// The file that clang compiles. It is empty if clang only preprocesses, or runs a test of
/// autoconf, CMake or Meson.
std::string clang_source() {
    std::error_code ignored;
    const fs::path folder = fs::current_path(ignored);
    std::ifstream arguments("/proc/self/cmdline");
    fs::path source;
    for (std::string word, before; std::getline(arguments, word, '\0'); before = word) {
        if (is_one_of(word, {"-E", "-Eonly", "-M", "-MM"})) return "";
        const bool is_value =
            is_one_of(before, {"-o", "-include", "-imacros", "-MT", "-MQ", "-Xclang"});
        const bool is_source =
            is_one_of(fs::path(word).extension().native(),
                      {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cppm", ".cu", ".hip", ".m",
                       ".mm", ".i", ".ii", ".ll", ".bc", ".h", ".hpp", ".hxx"});
        // Only the name of a file that exists may be shown, since any other word may be a secret.
        if (is_source && !is_value && fs::is_regular_file(word, ignored)) source = word;
    }
    for (const fs::path &part : folder / source)
        if (is_one_of(part.stem().native(), {"conftest", "CMakeScratch", "CMakeTmp", "CompilerIdC",
                                             "CompilerIdCXX", "meson-private"}))
            return "";
    if (source.empty()) return "(unnamed source)";
    const std::string relative = (folder / source).lexically_normal().lexically_relative(folder);
    return relative.empty() || relative.rfind("../../", 0) == 0 ? source.native() : relative;
}

/// Null if the compiler is to be left alone.
const Plugin *start_plugin() {
    const bool in_rustc = is_rustc();
    const char *crate = std::getenv("CARGO_CRATE_NAME");
    const auto *source = new std::string(!in_rustc ? clang_source() : crate ? crate : "rustc");
    Dl_info loader;
    if (source->empty() || !dladdr(reinterpret_cast<void *>(start_plugin), &loader)) return nullptr;

    const unsigned version = llvm_version();
    const std::string number = version ? std::to_string(version) : "of an unknown version";
    const std::string start =
        (in_rustc ? "rustc with LLVM " : "clang ") + number + " shows no passes: ";
    const fs::path folder = fs::path(loader.dli_fname).parent_path();
    const fs::path path = folder / ("llvm-" + number + ".so");
    if (version < oldest_version || version > newest_version) {
        warn(start + "--llvm supports LLVM " + std::to_string(oldest_version) + " to " +
             std::to_string(newest_version));
    } else if (access(path.c_str(), F_OK) != 0) {
        warn(start + "run `apt install llvm-" + number + "-dev` or `conda install llvmdev=" +
             number + "`, and then `phasetop run --llvm` again with its llvm-config in PATH");
    } else if (void *library = dlopen((folder / "probe.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
               library && (library = dlopen(path.c_str(), RTLD_NOW))) {
        const auto *plugin = static_cast<const Plugin *>(dlsym(library, "phasetop_llvm_plugin"));
        plugin->start({in_rustc, source->c_str(), loader.dli_fname});
        return plugin;
    } else {
        warn(start + "it cannot load the plugin: " + dlerror());
    }
    return nullptr;
}

const Plugin *plugin() {
    static const Plugin *const started = start_plugin();
    return started;
}

/// clang loads this library before its front end runs, so that is timed too.
__attribute__((constructor)) void start_early() {
    if (!is_rustc()) plugin();
}

} // namespace

/// LLVM's PassPluginLibraryInfo, for any version. A compiler fails if it gets another API version
/// than its own. The caller gives the memory, in which the last field exists only from LLVM 22 on.
struct PluginInfo {
    uint32_t api_version;
    const char *name = "phasetop";
    const char *version = "";
    void (*register_callbacks)(llvm::PassBuilder &) = [](llvm::PassBuilder &builder) {
        if (plugin()) plugin()->register_callbacks(builder);
    };
    void *before_code_generation;

    PluginInfo() : api_version(llvm_version() >= 22 ? 2 : 1) {
        if (api_version == 2) before_code_generation = nullptr;
    }
    /// With this, it is certain to be built in the caller's memory, and not copied there whole.
    PluginInfo(const PluginInfo &) = delete;
};

extern "C" __attribute__((visibility("default"))) PluginInfo llvmGetPassPluginInfo() { return {}; }
