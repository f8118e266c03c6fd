//! A node's operands and attributes. Any that its operator leaves unread is a refusal.

use std::path::Path;
use std::prelude::rust_2024::*;

use prost::bytes::Bytes;

use crate::formats::onnx::proto::{self, Attribute};
use crate::formats::onnx::refusal::{Outcome, ensure, quoted, refusal};
use crate::formats::onnx::stored;
use crate::formats::onnx::tensor::Tensor;
use crate::formats::onnx::terms::Terms;

pub struct Node<'a> {
    pub operator: &'a str,
    pub opset: i64,
    pub outputs: usize,
    unread_inputs: Vec<Option<Tensor>>,
    unread_attributes: Vec<&'a Attribute>,
    folder: Option<&'a Path>,
}

impl<'a> Node<'a> {
    pub fn new(
        proto: &'a proto::Node,
        inputs: Vec<Option<Tensor>>,
        opset: i64,
        folder: Option<&'a Path>,
    ) -> Self {
        Self {
            operator: &proto.op_type,
            opset,
            outputs: proto.output.len(),
            unread_inputs: inputs,
            unread_attributes: proto.attribute.iter().collect(),
            folder,
        }
    }

    pub fn check_all_read(&self) -> Outcome {
        if let Some(attribute) = self.unread_attributes.first() {
            return Err(refusal!("its attribute {} is not supported", quoted(&attribute.name)));
        }
        match self.unread_inputs.iter().position(Option::is_some) {
            Some(index) => Err(refusal!("its input {index} is not supported")),
            None => Ok(()),
        }
    }

    pub fn optional_input(&mut self, index: usize) -> Option<Tensor> {
        self.unread_inputs.get_mut(index)?.take()
    }

    pub fn input(&mut self, index: usize) -> Outcome<Tensor> {
        self.optional_input(index).ok_or_else(|| refusal!("its input {index} is missing"))
    }

    /// The first input, and any number more.
    pub fn inputs(&mut self) -> Outcome<(Tensor, Vec<Tensor>)> {
        let rest = (1..self.unread_inputs.len()).map(|index| self.input(index));
        let rest = rest.collect::<Outcome<_>>()?;
        Ok((self.input(0)?, rest))
    }

    /// An input that is one constant.
    pub fn number_input(&mut self, terms: &mut Terms, index: usize) -> Outcome<Option<f64>> {
        let Some(tensor) = self.optional_input(index) else { return Ok(None) };
        ensure!(tensor.values.len() == 1, "its input {index} must be one number");
        Ok(tensor.numbers(terms)?.pop())
    }

    /// An input that is a list of constant integers.
    pub fn list_input(&mut self, terms: &mut Terms, index: usize) -> Outcome<Option<Vec<i64>>> {
        let Some(tensor) = self.optional_input(index) else { return Ok(None) };
        Ok(Some(tensor.numbers(terms)?.into_iter().map(|x| x as i64).collect()))
    }

    /// A list that older opsets give as an attribute, and newer ones as an input.
    pub fn list(
        &mut self,
        terms: &mut Terms,
        name: &str,
        index: usize,
    ) -> Outcome<Option<Vec<i64>>> {
        match self.ints(name)? {
            Some(list) => Ok(Some(list.to_vec())),
            None => self.list_input(terms, index),
        }
    }

    fn attribute(&mut self, name: &str, kind: i32) -> Outcome<Option<&'a Attribute>> {
        let index = self.unread_attributes.iter().position(|attribute| attribute.name == name);
        let found = index.map(|index| self.unread_attributes.remove(index));
        ensure!(found.is_none_or(|found| found.kind == kind), "its {name} has the wrong type");
        Ok(found)
    }

    pub fn int(&mut self, name: &str) -> Outcome<Option<i64>> {
        Ok(self.attribute(name, Attribute::INT)?.map(Attribute::int))
    }

    pub fn flag(&mut self, name: &str, default: bool) -> Outcome<bool> {
        Ok(self.int(name)?.map_or(default, |value| value != 0))
    }

    pub fn float(&mut self, name: &str) -> Outcome<Option<f64>> {
        Ok(self.attribute(name, Attribute::FLOAT)?.map(|found| found.float().into()))
    }

    pub fn ints(&mut self, name: &str) -> Outcome<Option<&'a [i64]>> {
        Ok(self.attribute(name, Attribute::INTS)?.map(|found| &*found.ints))
    }

    pub fn floats(&mut self, name: &str) -> Outcome<Option<&'a [f32]>> {
        Ok(self.attribute(name, Attribute::FLOATS)?.map(|found| &*found.floats))
    }

    pub fn string(&mut self, name: &str) -> Outcome<Option<&'a [u8]>> {
        Ok(self.attribute(name, Attribute::STRING)?.map(|found| &*found.string))
    }

    pub fn strings(&mut self, name: &str) -> Outcome<Option<&'a [Bytes]>> {
        Ok(self.attribute(name, Attribute::STRINGS)?.map(|found| &*found.strings))
    }

    pub fn tensor(&mut self, terms: &mut Terms, name: &str) -> Outcome<Option<Tensor>> {
        let Some(found) = self.attribute(name, Attribute::TENSOR)? else { return Ok(None) };
        stored::load(terms, required(found.tensor.as_ref(), name)?, self.folder).map(Some)
    }

    pub fn graph(&mut self, name: &str) -> Outcome<&'a Bytes> {
        Ok(&required(self.attribute(name, Attribute::GRAPH)?, name)?.graph)
    }
}

pub fn required<T>(value: Option<T>, name: &str) -> Outcome<T> {
    value.ok_or_else(|| refusal!("its {name} is missing"))
}
