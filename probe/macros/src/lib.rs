//! The attribute `timed`. This crate is internal: use `phasetop-probe` with its feature `macros`.

mod body;
mod options;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Attribute, Error, ImplItem, Item, ItemImpl, Result};

use options::TimedOptions;

#[proc_macro_attribute]
pub fn timed(
    options: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let item = TokenStream::from(item);
    // After an error the item is still emitted, so that the code which uses it gives no further
    // errors.
    let with_item =
        |error: Error| TokenStream::from_iter([error.into_compile_error(), item.clone()]);
    expand(options.into(), item.clone()).unwrap_or_else(with_item).into()
}

/// For `phasetop-llvm`: the bytes of the file that `PHASETOP_C_LIBRARY` names, or else of the shared
/// library of the calling crate's dependency `phasetop-c`, or else none.
///
/// Stable cargo tells no crate where a dependency's shared library is. But it writes that beside the
/// Rust library, whose path is on the command line of the compiler that runs this macro.
#[doc(hidden)]
#[proc_macro]
pub fn c_library_bytes(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let of_dependency = |word: std::ffi::OsString| {
        let stem = word.to_str()?.strip_prefix("phasetop_c=")?.strip_suffix(".rlib")?;
        Some(format!("{stem}.so"))
    };
    let given = std::env::var("PHASETOP_C_LIBRARY").ok();
    match given.or_else(|| std::env::args_os().find_map(of_dependency)) {
        Some(path) => quote::quote!(include_bytes!(#path)).into(),
        None => quote::quote!(&[]).into(),
    }
}

fn expand(options: TokenStream, tokens: TokenStream) -> Result<TokenStream> {
    let options = TimedOptions::parse(options)?;
    // An item that does not parse is left to the compiler, whose error message is better.
    let Some(mut item) = syn::parse2(tokens.clone()).ok().filter(|_| !options.is_skipped) else {
        return Ok(tokens);
    };
    match &mut item {
        Item::Fn(function) => {
            if let Some(constness) = function.sig.constness {
                return Err(Error::new(constness.span, "a `const fn` cannot be timed"));
            }
            body::time(&function.sig, &mut function.block, &options);
        }
        Item::Impl(block) => time_methods(block, &options)?,
        _ => {
            let text = "`timed` goes on a function that has a body, or on an `impl`";
            return Err(Error::new_spanned(item, text));
        }
    }
    Ok(item.into_token_stream())
}

fn time_methods(block: &mut ItemImpl, options: &TimedOptions) -> Result<()> {
    if let Some(name) = &options.name {
        return Err(Error::new(name.span(), "`name` goes on one method, not on a whole `impl`"));
    }
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        if method.sig.constness.is_none() && !method.attrs.iter().any(is_timed) {
            body::time(&method.sig, &mut method.block, options);
        }
    }
    Ok(())
}

fn is_timed(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == "timed")
}

#[cfg(test)]
mod tests {
    use super::expand;

    #[test]
    fn an_error_names_its_cause_and_points_at_it() {
        for (options, item, culprit, words) in [
            ("", "pub const fn f() {}", "const", "cannot be timed"),
            ("", "struct S;", "struct S;", "goes on a function"),
            ("", "fn f();", "fn f();", "that has a body"),
            ("phase, nmae = \"x\"", "fn f() {}", "nmae", "expected `phase`"),
            ("phase = \"x\"", "fn f() {}", "phase", "takes no value"),
            ("name = 3", "fn f() {}", "3", "expected string literal"),
            ("name = \"x\"", "impl S {}", "\"x\"", "goes on one method"),
        ] {
            let error = expand(options.parse().unwrap(), item.parse().unwrap()).unwrap_err();
            assert_eq!(error.span().source_text().as_deref(), Some(culprit));
            assert!(error.to_string().contains(words), "{error}");
        }
    }
}
