// The names of phases and functions, for phasetop_llvm.h and phasetop_mlir.h.
#ifndef PHASETOP_SYMBOLS_H
#define PHASETOP_SYMBOLS_H

#include <cstdlib>
#include <string>
#include <type_traits>
#include <utility>

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Demangle/ItaniumDemangle.h"
#include "llvm/Support/Allocator.h"

#include "phasetop.h"

namespace phasetop::detail {

namespace itanium = llvm::itanium_demangle;

/// This form notes no place in the source, which would only be this file.
inline phasetop_span begin_phase(llvm::StringRef name) {
    return phasetop_begin_phase_n(name.data(), name.size());
}

/// The memory for the tree of one symbol, in the form that LLVM's parser asks for.
struct NodeArena {
    llvm::BumpPtrAllocator memory;

    void reset() { memory.Reset(); }
    template <class T, class... Arguments> T *makeNode(Arguments &&...arguments) {
        return new (memory.Allocate<T>()) T(std::forward<Arguments>(arguments)...);
    }
    void *allocateNodeArray(size_t length) { return memory.Allocate<itanium::Node *>(length); }
};

/// Counts the nodes that printing a tree would visit, until `left` is 0. A symbol can refer back to
/// its own parts, so a short one can stand for gigabytes of text, which would hang the compiler.
struct NodeCounter {
    size_t left = 10000;

    void operator()(const itanium::Node *node) {
        if (node && left && --left) node->visit([this](const auto *exact) { count_parts(exact); });
    }
    void operator()(itanium::NodeArray nodes) {
        for (const itanium::Node *node : nodes) (*this)(node);
    }
    template <class Plain> void operator()(Plain value) {
        if constexpr (std::is_convertible_v<Plain, const itanium::Node *>)
            (*this)(static_cast<const itanium::Node *>(value));
    }

    template <class Exact> void count_parts(const Exact *node) {
        node->match([this](auto... parts) { ((*this)(parts), ...); });
    }
    void count_parts(const itanium::ForwardTemplateReference *node) { (*this)(node->Ref); }
};

inline void replace_all(std::string &text, llvm::StringRef from, llvm::StringRef to) {
    for (size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
        text.replace(at, from.size(), to);
}

/// Rust's older symbols are Itanium names that end in a hash, and have escapes for punctuation.
inline void respell_if_rust(std::string &name) {
    const llvm::StringRef hash = llvm::StringRef(name).rsplit("::h").second;
    if (hash.size() != 16 || !llvm::all_of(hash, llvm::isHexDigit)) return;
    name.resize(name.size() - hash.size() - 3);
    if (llvm::StringRef(name).starts_with("_$")) name.erase(0, 1);
    static const char *const escapes[][2] = {
        {"::_$", "::$"}, {"..", "::"},   {"$LT$", "<"},  {"$GT$", ">"},  {"$LP$", "("},
        {"$RP$", ")"},   {"$RF$", "&"},  {"$BP$", "*"},  {"$C$", ","},   {"$u20$", " "},
        {"$u27$", "'"},  {"$u2b$", "+"}, {"$u3b$", ";"}, {"$u3d$", "="}, {"$u5b$", "["},
        {"$u5d$", "]"},  {"$u7b$", "{"}, {"$u7d$", "}"}};
    for (const auto &[escape, meaning] : escapes) replace_all(name, escape, meaning);
}

/// The demangled name, without parameters, so that overloads add up as they do in clang's traces.
inline std::string function_name(llvm::StringRef symbol) {
    // This is LLVM's mark for a name that is to get no prefix.
    symbol.consume_front("\1");
    // What follows the dot marks a part or a copy of the function: `.cold`, `.llvm.1234`.
    if (symbol.starts_with("_R")) return llvm::demangle(symbol.split('.').first);
    if (!symbol.starts_with("_Z")) return symbol.str();

    itanium::ManglingParser<NodeArena> parser(symbol.begin(), symbol.end());
    const itanium::Node *node = parser.parse();
    if (node && node->getKind() == itanium::Node::KDotSuffix)
        static_cast<const itanium::DotSuffix *>(node)->match(
            [&](auto *whole, auto) { node = whole; });
    if (node && node->getKind() == itanium::Node::KFunctionEncoding)
        node = static_cast<const itanium::FunctionEncoding *>(node)->getName();
    NodeCounter counter;
    counter(node);
    if (!node || !counter.left) return symbol.str();

    itanium::OutputBuffer buffer;
    node->print(buffer);
    std::string name(buffer.getBuffer(), buffer.getCurrentPosition());
    std::free(buffer.getBuffer());
    for (size_t at = 0; (at = name.find("[abi:", at)) != name.npos;)
        name.erase(at, name.find(']', at) + 1 - at);
    respell_if_rust(name);
    return name;
}

} // namespace phasetop::detail

#endif
