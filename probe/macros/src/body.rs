//! Rewrites one function's body. The user's tokens keep their spans, so errors point at them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ReturnType, Signature, Stmt, Type, parse_quote};

use crate::options::TimedOptions;

pub fn time(signature: &Signature, body: &mut Block, options: &TimedOptions) {
    if signature.asyncness.is_some() {
        let mut inner = body.clone();
        inner.stmts.splice(0..0, output_hint(&signature.output));
        let future = timed_future(quote!(async move #inner), signature, options);
        body.stmts = vec![Stmt::Expr(Expr::Verbatim(quote!(#future.await)), None)];
    } else if let Some(future) = returned_future(body) {
        *future = Expr::Verbatim(timed_future(future.to_token_stream(), signature, options));
    } else {
        // The guard goes after any items at the start of the body, or clippy would warn of items
        // after statements.
        let items = body.stmts.iter().take_while(|stmt| matches!(stmt, Stmt::Item(_))).count();
        body.stmts.insert(items, guard(signature, options));
    }
}

fn name(TimedOptions { name, probe, .. }: &TimedOptions) -> TokenStream {
    match name {
        Some(name) => name.to_token_stream(),
        // Only the compiler knows a method's type and trait.
        None => quote!(#probe::__private::enclosing_path({ fn __phasetop() {} __phasetop })),
    }
}

/// A reference to a static that tells the probe where the function is.
fn site(signature: &Signature, TimedOptions { probe, is_phase, .. }: &TimedOptions) -> TokenStream {
    // With the attribute's own span, every method of an `impl` would have the attribute's line.
    let place = quote_spanned!(signature.ident.span()=> ::core::file!(), ::core::line!());
    quote!({
        static PHASETOP_SITE: #probe::__private::TimedSite =
            #probe::__private::TimedSite::new(#is_phase, #place);
        &PHASETOP_SITE
    })
}

fn guard(signature: &Signature, options: &TimedOptions) -> Stmt {
    let (probe, site, name) = (&options.probe, site(signature, options), name(options));
    let span = match options {
        TimedOptions { is_phase: false, .. } => quote!(#probe::function(#site.located(#name))),
        TimedOptions { name: Some(literal), .. } => quote!(#probe::phase!(#literal)),
        TimedOptions { name: None, .. } => quote!(#probe::__private::timed_phase(#site, #name)),
    };
    let guard = Ident::new("_timed", Span::mixed_site());
    parse_quote!(let #guard = #span;)
}

fn timed_future(future: TokenStream, signature: &Signature, options: &TimedOptions) -> TokenStream {
    let (probe, site, name) = (&options.probe, site(signature, options), name(options));
    let wrap = if options.is_phase { quote!(phase_future) } else { quote!(function_future) };
    quote!(#probe::__private::#wrap(#site.located(#name), #future))
}

/// The block of a body that ends in `async {…}` or `Box::pin(async {…})`, where its work is.
fn returned_future(body: &mut Block) -> Option<&mut Expr> {
    let Stmt::Expr(last, None) = body.stmts.last_mut()? else { return None };
    let is_pinned = matches!(last, Expr::Call(call) if is_box_pin(&call.func));
    let future = match (is_pinned, last) {
        (true, Expr::Call(call)) => call.args.first_mut()?,
        (_, last) => last,
    };
    matches!(future, Expr::Async(_)).then_some(future)
}

fn is_box_pin(function: &Expr) -> bool {
    let Expr::Path(function) = function else { return false };
    let names = function.path.segments.iter().rev().map(|segment| &segment.ident);
    names.take(2).eq(["pin", "Box"].iter())
}

/// An `async` block cannot declare its type. A first `return` that never runs gives it one, so that
/// `?` and coercions work as they did in the function.
fn output_hint(output: &ReturnType) -> Option<Stmt> {
    let mut output = match output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, output) if matches!(**output, Type::Never(_)) => return None,
        ReturnType::Type(_, output) => Type::clone(output),
    };
    InferImplTrait.visit_type_mut(&mut output);
    let never = Ident::new("never", Span::mixed_site());
    Some(parse_quote! {
        if let ::core::option::Option::Some(#never) = ::core::option::Option::None::<#output> {
            return #never;
        }
    })
}

/// `impl Trait` may not stand in an expression.
struct InferImplTrait;

impl VisitMut for InferImplTrait {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) => *ty = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}
